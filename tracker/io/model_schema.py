"""What a model file holds. A keyword is an attribute in the code, and a quoted name is its name in the file.

Attributes and classes may be renamed freely. Any other change to a released format needs a step in `model_migrations`.
N is the number of landmarks, E that of expressions, and F that of a constellation's parts.
"""

from functools import partial

import numpy as np

from tracker.btsm import eyes, learned, lips, profiles, regions, solid, solid_model
from tracker.btsm.model import BOX_MODES, ShapeModel
from tracker.btsm.prior import ShapePrior
from tracker.btsm.search import RANKS
from tracker.compute.network import NONE_COARSE, Network
from tracker.constellation import anchored, detector, parts, templates
from tracker.constellation.model import Constellation
from tracker.constellation.scan import CELL
from tracker.detection import reviewer, sieve, verifier
from tracker.detection.model import HeadModel
from tracker.geometry import USUAL_ASPECT
from tracker.identity import descriptor
from tracker.identity.model import FEATURES, NEAREST, IdentityModel
from tracker.io.schema import Maybe, Named, Numbered, OneOf, Record, Values, Words
from tracker.markup import EYE_POINTS, Markup


def _network(name: str, first_coarse: int = NONE_COARSE, constants: dict | None = None) -> Record:
    """No layer of a point net is coarse: the rounding would add to the jitter."""
    weights, layout = Values("weights", np.float32, None), Values("layout", np.int64, None, 7)
    return Record(name, partial(Network, first_coarse=first_coarse), constants or {}, weights=weights, layout=layout)


def _points(name: str, *shape: int | str | None) -> Values:
    return Values(name, np.int64, *shape, below="N")


def _constellation(count: int | str) -> Record:
    return Record(
        "constellation",
        Constellation,
        mean=Values("mean", complex, count),
        covariance=Values("covariance", float, None, None),
        presence=Values("presence", float, None),
        clutter=Values("clutter", float, count, positive=True),
        area=Values("area", float, positive=True),
    )


def _observer(name: str) -> Record:
    net = Record(
        "net",
        learned.PointNet,
        {
            "crop": learned.CROP,
            "face": learned.FACE,
            "strides": (learned.FINE_STRIDE, learned.MIDDLE_STRIDE),
            "first_cell": learned.FIRST_CELL,
            "window": learned.WINDOW,
            "own_outputs": learned.OWN_OUTPUTS,
        },
        fine=_network("fine"),
        middle=_network("middle"),
        context=_network("context"),
        guess=_network("guess"),
        local=_network("local"),
        point_bias=Values("point_bias", np.float32, "N", f"{name} hidden"),
        point_weights=Values("point_weights", np.float32, "N", None, f"{name} hidden"),
        mixer=_network("mixer"),
    )
    return Record(
        name,
        learned.LearnedObserver,
        net=net,
        extent=Values("extent", float, positive=True),
        sigma_gain=Values("sigma_gain", float, positive=True),
        errors=Values("errors", float, "N", positive=True),
        own_shares=Values("own_shares", float, "N", positive=True),
    )


PRIOR = Record(
    "prior",
    ShapePrior,
    mean=Values("mean", complex, "N"),
    modes=Values("modes", float, None, None),
    variances=Values("variances", float, None, positive=True),
)
MARKUP = Record(
    "markup",
    Markup,
    links=_points("links", None, 2),
    mirror=_points("mirror", None),
    regions=Named("regions", _points("points", None)),
    features=Named("features", _points("points", None)),
    eyes=_points("eyes", None, EYE_POINTS),
)
PROFILE_OBSERVER = Record(
    "profiles",
    profiles.ProfileObserver,
    {"face_sizes": profiles.FACE_SIZES, "surroundings": profiles.SURROUNDINGS},
    extent=Values("extent", float, positive=True),
    neighbours=_points("neighbours", "N", 2),
    means=Values("means", float, len(RANKS), "N", "length"),
    precisions=Values("precisions", float, len(RANKS), "N", "length", "length"),
    errors=Values("errors", float, "N", positive=True),
    reach=Values("reach", np.int64, positive=True),
    noise=Values("noise", float, positive=True),
    isotropic=Values("isotropic", bool),
    iterations=Values("iterations", np.int64, positive=True),
)
SOLID_PRIOR = Record(
    "prior",
    solid.SolidPrior,
    {"knot_step": solid.KNOT_STEP},
    mean=Values("mean", float, 3, "N"),
    modes=Values("modes", np.float32, None, None),
    expression_mean=Values("expression_mean", float, "E"),
    expression_precision=Values("expression_precision", float, "E", "E"),
    outline=Values("outline", float, solid.KNOTS, 3, "N"),
    residuals=Values("residuals", float, solid.KNOTS, "N", positive=True),
)
REGION_MM = [region.millimetres for region in regions.REGIONS]
SOLID_MODEL = Record(
    "solid",
    solid_model.SolidModel,
    {"eye_crop": (eyes.EYE_CROP, eyes.EYE_MM, eyes.OUTPUT_PIXELS), "root_floor": solid_model.ROOT_FLOOR},
    prior=SOLID_PRIOR,
    expressions=Words("expressions", "E"),
    reported=Values("reported", bool, "E"),
    motions=Values("motions", float, None, "E"),
    facing=Values("facing", float, "N", 4),
    eye_net=_network("eye_net", 1),
    eye_gain=Values("eye_gain", float, positive=True),
    profile_gain=Values("profile_gain", float, positive=True),
    eyeballs=Values("eyeballs", float, 2, 3),
    pupil_radius=Values("pupil_radius", float, positive=True),
    start_map=Values("start_map", complex, 4, 2),
    box_map=Values("box_map", float, 4, 4),
    wide=Maybe(_observer("wide")),
    lip_net=Maybe(_network("lip_net", 1, {"crop": (lips.LIP_CROP, lips.LIP_MM, lips.LIP_PIXELS)})),
    region_net=Maybe(_network("region_net", 1, {"crop": (regions.REGION_CROP, regions.REGION_PIXELS, *REGION_MM)})),
    false_elevation=Maybe(Values("false_elevation", float, 2)),
)
SHAPE_MODEL = Record(
    "shape",
    ShapeModel,
    prior=PRIOR,
    markup=MARKUP,
    learned=Maybe(_observer("learned")),
    profiles=PROFILE_OBSERVER,
    projection=Values("projection", float, 3, "N"),
    start_map=Values("start_map", complex, 3, "N"),
    box_map=Values("box_map", float, 1 + BOX_MODES, 4),
    calibration=Values("calibration", float, 2),
    solid=Maybe(SOLID_MODEL),
)

PART_DETECTOR = Record(
    "free_parts",
    detector.PartDetector,
    {
        "head_height": parts.HEAD_HEIGHT,
        "feature_zoom": parts.FEATURE_ZOOM,
        "cell": CELL,
        "first_cell": parts.FIRST_CELL,
        "crops": (detector.HEAD_CROP, detector.FEATURE_CROP),
        "least_score": detector.LEAST_SCORE,
    },
    net=Record(
        "net", parts.PartNet, trunk=_network("trunk", 1), scores=_network("scores", 0), frames=_network("frames")
    ),
    least_scores=Values("least_scores", float, parts.PARTS),
    constellations=Numbered("views", _constellation(parts.PARTS)),
    view_shares=Values("view_shares", float, None, positive=True),
    appearance=Values("appearance", float, parts.PARTS, detector.CUES + 1),
    least_ratio=Values("least_ratio", float),
)
ANCHORED_DETECTOR = Record(
    "parts",
    anchored.AnchoredDetector,
    {
        "head_height": parts.HEAD_HEIGHT,
        "cells": (CELL, anchored.FINE_CELL),
        "first_cell": parts.FIRST_CELL,
        "window": anchored.WINDOW,
        "reach": anchored.REACH,
        "view_yaws": anchored.VIEW_YAWS,
    },
    net=Record("net", anchored.AnchoredNet, trunk=_network("trunk"), heads=_network("heads"), parts=_network("parts")),
    constellations=Numbered("views", _constellation(parts.PARTS)),
    appearance=Values("appearance", float, 2, parts.PARTS, 1),
    placement=Values("placement", float, anchored.VIEWS, 2 * parts.PARTS, 4),
    weights=Values("weights", float, 3),
    least_ratio=Values("least_ratio", float),
)
TEMPLATE_VIEW = Record(
    "view",
    templates.TemplateView,
    patterns=Values("patterns", np.float32, "F", templates.SIDE, templates.SIDE),
    least=Values("least", float, "F"),
    constellation=_constellation("F"),
    centres=Values("centres", complex, "F"),
)
TEMPLATE_DETECTOR = Record(
    "templates",
    templates.TemplateDetector,
    {"head_height": templates.HEAD_HEIGHT},
    views=Numbered("views", TEMPLATE_VIEW),
    threshold=Values("threshold", float),
)
VERIFIER = Record(
    "verifier",
    verifier.Verifier,
    {
        "crop": verifier.CROP,
        "head_height": verifier.HEAD_HEIGHT,
        "aspect": USUAL_ASPECT,
    },
    net=_network("net", 1),
    calibration=Values("calibration", float, 3),
)
REVIEWER = Record(
    "reviewer",
    reviewer.Reviewer,
    {"crop": reviewer.CROP, "head_height": reviewer.HEAD_HEIGHT},
    net=_network("net", 1),
    calibration=Values("calibration", float, 4),
)
SIEVE = Record(
    "sieve",
    sieve.Sieve,
    {"crop": sieve.CROP, "head_height": sieve.HEAD_HEIGHT},
    net=_network("net", 1),
    least_promise=Values("least_promise", float),
)
HEAD_MODEL = Record(
    "heads",
    HeadModel,
    detector=OneOf("detector", PART_DETECTOR, ANCHORED_DETECTOR, TEMPLATE_DETECTOR),
    verifier=Maybe(VERIFIER),
    reviewer=Maybe(REVIEWER),
    sieve=Maybe(SIEVE),
)

IDENTITY_MODEL = Record(
    "identity",
    IdentityModel,
    {
        "crop": descriptor.CROP,
        "head_height": descriptor.HEAD_HEIGHT,
        "forehead_cut": descriptor.FOREHEAD_CUT,
        "black": descriptor.BLACK,
        "hues": descriptor.HUES,
        "nearest": NEAREST,
    },
    net=_network("net", 1),
    whitening=Values("whitening", np.float32, descriptor.SIZE, descriptor.SIZE),
    usual_length=Values("usual_length", float, positive=True),
    followed=Values("followed", float, FEATURES),
    returning=Values("returning", float, FEATURES),
)

SCHEMAS = {each.kind: each for each in (SHAPE_MODEL, HEAD_MODEL, IDENTITY_MODEL)}
