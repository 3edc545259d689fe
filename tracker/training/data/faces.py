"""A set of labelled faces in memory."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from tracker.errors import DataError
from tracker.geometry import Array, align, as_xy, extent
from tracker.io.annotations import read_annotations
from tracker.io.images import read_grey
from tracker.progress import Progress
from tracker.training.data.markup import mirrored

LARGEST_FACE = 200  # pixels; no observer looks closer, and large photos would fill the memory
SMALLEST_FACE = 4  # pixels; smaller labels are probably shares of the photo's size
WIDEST = 10  # times the photo's longer side
THINNEST = 0.01  # a face's spread across its main axis, as a share of that along it


class Faces(NamedTuple):
    photos: list[Array]  # grey
    shapes: Array  # (L, N) complex

    def subset(self, chosen: Array | slice) -> Faces:
        """By a mask, indices or a slice."""
        indices = np.arange(len(self.photos))[chosen]
        return Faces([self.photos[index] for index in indices], self.shapes[indices])

    def with_mirror_images(self, order: Array) -> Faces:
        if not len(order):
            return self
        shapes = [mirrored(shape, order, photo.shape[1]) for photo, shape in zip(*self)]
        return Faces(self.photos + [cv2.flip(photo, 1) for photo in self.photos], np.r_[self.shapes, shapes])


def _around(photo: Array, shape: Array) -> tuple[Array, Array]:
    """Only the face and its surroundings, at no more than the size that is of use."""
    size, centre = extent(shape), shape.mean()
    left, top = (max(int(value - 1.5 * size), 0) for value in (centre.real, centre.imag))
    photo = photo[top : int(centre.imag + 1.5 * size) + 1, left : int(centre.real + 1.5 * size) + 1].copy()
    shape, scale = shape - complex(left, top), LARGEST_FACE / size
    if scale >= 1:
        return photo, shape
    half = 0.5 + 0.5j
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), (shape + half) * scale - half


def load_faces(source: Path, progress: Progress) -> Faces:
    """From a folder of photos with .pts files, or from dlib's XML."""
    faces = []
    for path, shape, origin in progress(read_annotations(source), "Reading faces"):
        photo, centre = read_grey(path), shape.mean()
        if not (0 <= centre.real < photo.shape[1] and 0 <= centre.imag < photo.shape[0]):
            raise DataError(f"{origin}: the points lie outside the photo, which is {photo.shape[1]}x{photo.shape[0]}")
        if not SMALLEST_FACE <= extent(shape) <= WIDEST * max(photo.shape):
            raise DataError(
                f"{origin}: the points span {extent(shape):.3g} pixels, in a photo of {photo.shape[1]}x{photo.shape[0]}"
            )
        spreads = np.linalg.svd(as_xy(shape - centre), compute_uv=False)
        if spreads[1] < THINNEST * spreads[0]:
            raise DataError(f"{origin}: the points lie on one line")
        faces.append(_around(photo, shape))
    photos, shapes = zip(*faces)
    if (
        len(shapes) > 1
        and np.median([abs(align(shapes[0], each).undo(each) - shapes[0]).max() for each in shapes]) < 1e-6
    ):
        raise DataError(f"{source}: most faces have the very same shape, so there is nothing to learn of its changes")
    return Faces(list(photos), np.array(shapes))
