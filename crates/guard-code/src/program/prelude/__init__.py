"""Parts of the standard library, stated in the Python that the verifier models. It is never imported."""
