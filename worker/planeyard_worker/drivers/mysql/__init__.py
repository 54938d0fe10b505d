"""The driver for MySQL and MariaDB, through kine."""
