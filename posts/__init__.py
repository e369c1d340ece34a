"""The post record, file readers, wire formats and brand queries."""
