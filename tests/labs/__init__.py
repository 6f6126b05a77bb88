"""Throw-away servers, hand-built clients and oracles, for the live tests and the demo."""
