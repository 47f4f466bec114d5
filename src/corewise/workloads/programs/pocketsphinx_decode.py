import sys
import wave

import pocketsphinx

from corewise.workloads.programs import begin

decoder = pocketsphinx.Decoder(loglevel="FATAL")
with wave.open(sys.argv[1]) as clip:
    audio = clip.readframes(clip.getnframes())
decoder.start_utt()
begin()
decoder.process_raw(audio, full_utt=True)
