"""Whom to treat next time: each row's effect from a one-off campaign, and the policy that follows."""
