"""Carries one Salt minion's traffic from loopback to a Saltern master."""
