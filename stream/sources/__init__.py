"""Where posts come from. Each source writes to an `Outlet`, and knows nothing of Kafka."""
