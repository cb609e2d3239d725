"""From trajectories to their differential equations."""
