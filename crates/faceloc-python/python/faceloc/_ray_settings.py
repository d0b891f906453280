"""The settings that change a job's rows, as the names of its files hold them.

A name is `v1-HASH-weights_4cb19393__threshold_0__upsample_1--` and then Ray's own. The hash decides
whether a job may go on from the file, and the words tell a user why not. Files of release 0.1.0
have the hash alone.
"""

import hashlib
import json
import re

NAME = re.compile(r"v1-(?P<hash>[0-9a-f]{12})-((?P<words>weights_.*?)--)?")

# The values that start the native detector's list, in its order. An object of later settings
# follows them, if any of those was asked for.
LISTED = ("weights", "threshold", "pyramid", "single_scale", "screen", "min_face", "rotations", "precision")

# A name leaves out the settings that have these values, or are off.
DEFAULTS = {"precision": "auto", "decoder": "cpu", "upsample": "0"}
OFF = "off"


class RowSettings:
    """A job's settings, as a hash and as words. `of_detector` is the native detector's list."""

    def __init__(self, of_detector: str, upsample: int, landmarks: str | None, encodings: bool, decoder: str) -> None:
        # Stored folders are named by this very list. A later setting joins it only where it is
        # asked for.
        hashed = json.dumps([of_detector, upsample, landmarks, encodings, decoder])
        self.hash = hashlib.blake2b(hashed.encode(), digest_size=16).hexdigest()[:12]

        listed = json.loads(of_detector)
        later = listed.pop() if len(listed) > len(LISTED) else {}
        values = dict(zip(LISTED, listed, strict=True)) | later
        values["weights"] = values["weights"][:8]
        values["threshold"] = f"{float(values['threshold']):g}"
        values |= {"upsample": upsample, "landmarks": landmarks, "encodings": encodings, "decoder": decoder}
        self.words = {name: as_word(value) for name, value in values.items()}

    def start_of_names(self) -> str:
        words = [f"{name}_{word}" for name, word in self.words.items() if word != DEFAULTS.get(name, OFF)]
        return f"v1-{self.hash}-{'__'.join(words)}--"

    def differences_from(self, stored_words: str | None) -> str:
        """Says how this job differs from the one that wrote a file with these words in its name."""
        if stored_words is None:
            ours = ", ".join(f"{name} {word}" for name, word in self.words.items())
            return f"release 0.1.0 did not record which, and this job has {ours}"
        stored = {}
        for pair in stored_words.split("__"):
            name, _, word = pair.rpartition("_")
            stored[name] = word
        differences = []
        # The file may have a later setting that this job does not ask for.
        for name in self.words | stored:
            word = self.words.get(name, OFF)
            stored_word = stored.get(name, DEFAULTS.get(name, OFF))
            if stored_word != word:
                shown = "the hash of the weights (the model)" if name == "weights" else name
                differences.append(f"{shown} is {stored_word} there and {word} here")
        return ", and ".join(differences) or "its name does not tell which"


def as_word(value: object) -> str:
    if value is None or value is False:
        return OFF
    return "on" if value is True else str(value)
