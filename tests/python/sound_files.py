"""Makes up sound, and saves it in each format with libsndfile's encoders."""

import ctypes
import ctypes.util

import numpy as np

FORMATS = {
    "wav": 0x010002,
    "24.wav": 0x130003,
    "float.wav": 0x010006,
    "adpcm.wav": 0x010012,
    "rf64": 0x220002,
    "aiff": 0x020002,
    "flac": 0x170002,
    "ogg": 0x200060,
    "opus": 0x200064,
    "mp3": 0x230082,
}


class Info(ctypes.Structure):
    _fields_ = (
        ("frames", ctypes.c_int64),
        *((name, ctypes.c_int) for name in ("rate", "channels", "format", "sections", "seekable")),
    )


def babble(seconds, rate=16000, seed=0):
    """Syllables of a tenth of a second, each a tone of its own. Every rate gives the same sound."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    syllable = (10 * time).astype(int)
    pitch, level = random.uniform([200, 0.02], [3000, 0.5], (syllable[-1] + 1, 2)).T
    tones = level[syllable] * np.sin(2 * np.pi * pitch[syllable] * time)
    return np.round(tones * np.sin(10 * np.pi * time) ** 2 * 32768).astype(np.float32) / 32768


def save(path, sound, rate=16000):
    """The format follows from all that comes after the name's first dot."""
    library = ctypes.CDLL(ctypes.util.find_library("sndfile"))
    library.sf_open.restype = ctypes.c_void_p
    frames = np.asarray(sound).reshape(len(sound), np.shape(sound)[1] if np.ndim(sound) > 1 else 1)
    kind = path.name.partition(".")[2].lower()
    info = Info(rate=rate, channels=frames.shape[1], format=FORMATS[kind])
    file = ctypes.c_void_p(library.sf_open(bytes(path), 0x20, ctypes.byref(info)))
    assert file
    # The MP3 encoder of libsndfile 1.2.0 garbles stereo that it is given as integers.
    if kind in ("float.wav", "mp3"):
        write, frames = library.sf_writef_float, frames.astype(np.float32, order="C")
    else:
        write, frames = library.sf_writef_short, (frames * 32768).astype(np.int16, order="C")
    write(file, ctypes.c_void_p(frames.ctypes.data), ctypes.c_int64(len(frames)))
    library.sf_close(file)
    return path
