"""Makes a control plane on the cluster match its rows. `controller.py` lists the phases of a pass."""
