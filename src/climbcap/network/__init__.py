"""The paper's separate coordinate decoding: from observations to a first guess."""
