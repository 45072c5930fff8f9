"""Whether a strategy's result is skill or luck."""
