"""How near two texts are, on one scale from 0 to 1 whatever the method."""
