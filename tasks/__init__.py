"""The steps of an audit, as plain functions. They own the workspace's files."""
