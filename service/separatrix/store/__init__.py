"""All SQL. Functions take an open transaction, so that a workflow decides what is stored together."""
