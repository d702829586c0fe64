"""What generated code calls. It depends on NumPy alone, and exported modules carry copies of the parts they need."""
