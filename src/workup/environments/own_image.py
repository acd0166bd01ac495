from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class OwnImage:
    image: str
    adopt: str
    setup: str


def own_image(*_: object) -> OwnImage | None:
    return None
