"""Who owns a control plane, and what they have asked for."""
