"""The feed and the broker that backtrader runs on."""
