"""Downloads and compiles the programs that a sandbox runs, and builds container images from them."""
