"""From finished steps to scores, a verdict and a page."""
