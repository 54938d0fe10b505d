"""A tenant says who owns a control plane, and what they have asked for."""
