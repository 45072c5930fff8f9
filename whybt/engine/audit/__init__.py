"""Verification: a stored run, performed again from its own records."""
