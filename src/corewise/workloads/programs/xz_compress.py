import lzma

import numpy as np

from corewise.workloads.programs import begin

random = np.random.default_rng(1)
words = [bytes(random.integers(97, 123, size, np.uint8)) for size in random.integers(2, 10, 50_000)]
text = b" ".join(words[rank % len(words)] for rank in random.zipf(1.2, 1_000_000).tolist())
compressor = lzma.LZMACompressor(preset=6)
compressor.compress(text[:3_000_000])
begin()
compressor.compress(text[3_000_000:])
