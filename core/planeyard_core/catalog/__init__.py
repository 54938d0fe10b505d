"""The file that seeds an installation with its cluster, versions, datastores, plans and projects."""
