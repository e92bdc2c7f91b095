"""From text to words: tokenizers, stop lists, stems and phrases."""
