"""Every type of character filter, tokenizer, token filter and analyzer. Each module registers its own."""
