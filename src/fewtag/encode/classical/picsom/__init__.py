"""The ten PicSOM descriptors of Loeff et al. 2009, section 3.1: 682 numbers an image."""

from collections.abc import Callable, Sequence

import numpy as np
from PIL.Image import Image

from fewtag.encode.base.encoder import Encoder
from fewtag.encode.classical.picsom import colour, edges
from fewtag.encode.classical.planes import Planes

# Each is divided by its unit, so that colours in the hundreds do not decide a vector's length.
DESCRIPTORS: dict[Callable[[Planes], np.ndarray], float] = {
    colour.colour_layout: 20,
    colour.dominant_colours: 100,
    edges.edge_fourier: 8,
    edges.edge_types: 1,
    colour.scalable_colour: 3,
    colour.colour_moments: 100,
    colour.average_colour: 100,
    edges.edge_cooccurrence: 1,
    edges.edge_directions: 1,
    edges.brighter_neighbours: 1,
}
DIMENSIONS = 682


class PicsomEncoder(Encoder):
    """Colour, edge and texture descriptors, in the paper's order. Needs no download."""

    key = "picsom-1"
    side = 128
    is_hand_made = True

    def encode(self, images: Sequence[Image]) -> np.ndarray:
        """Shape (images, 682), float32. The columns have unlike spreads: standardise them."""
        vectors = np.empty((len(images), DIMENSIONS), np.float32)
        for vector, image in zip(vectors, images, strict=True):
            planes = Planes.of(image, self.side)
            vector[:] = np.concatenate(
                [describe(planes).ravel() / unit for describe, unit in DESCRIPTORS.items()]
            )
        return vectors
