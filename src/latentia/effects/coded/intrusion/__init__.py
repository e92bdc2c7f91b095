"""Word and topic intrusion (Chang et al. 2009): people pick what does not belong."""
