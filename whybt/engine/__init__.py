"""The config, and the runners that join the parts."""
