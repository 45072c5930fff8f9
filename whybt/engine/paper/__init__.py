"""Paper trading: the replay's strategy on a live feed and broker."""
