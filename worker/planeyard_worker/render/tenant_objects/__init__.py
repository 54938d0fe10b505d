"""What is written into a tenant apart from its components, and the parts that all such objects are made of."""
