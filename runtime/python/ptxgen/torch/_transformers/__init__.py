"""The parts that need the transformers library, which is imported only when they are used."""
