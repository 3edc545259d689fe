"""The Bayesian Tangent Shape Model of Zhou, Gu and Zhang (2003), and the observers that feed it."""
