"""Model verifiers: each scores the candidates that tests could not tell apart."""
