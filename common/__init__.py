"""Settings, the store, manifests, table schemas and the rules of time."""
