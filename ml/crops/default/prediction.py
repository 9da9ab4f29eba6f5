"""Applying the default's model: in the regions, the light and the order that it learned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ml.core.context import Context
from ml.core.items import Item
from ml.core.modelfile import Model
from ml.crops.answers import Labels, usable
from ml.crops.default.cues import measure_all
from ml.crops.default.series import series_names
from ml.crops.default.stored import Settings, Trained, load
from ml.crops.operations import PredictParams
from ml.crops.regions.files import split_regions
from ml.crops.regions.form import region_at
from ml.crops.regions.photos import NO_NAME, Photos, find_photos
from ml.crops.sequence.decoding import decode
from ml.crops.sequence.timeline import spells, timeline_figure
from ml.formats.labels import column_key, column_names, column_values
from ml.formats.text import counted, fold, listed


def label(inputs: Sequence[Item], model: Model, params: PredictParams, context: Context) -> Labels:
    with usable(params.model):
        trained = load(model)
    about = trained.about
    photos = _photos(inputs, trained, params)
    groups, notes = _groups(photos.items, about, params)
    features = measure_all(about.cues, photos.items, photos, about.decoding, context.part(0, 0.97))
    strange = trained.is_unfamiliar(features)

    order = about.order if params.in_order and not notes else []
    dates = np.array(photos.times, "datetime64[s]")
    names = series_names(np.array(photos.sites), groups)
    # An unfamiliar photo must not sway its neighbours.
    times = np.where(strange, np.datetime64("NaT"), dates)
    decoded = decode(trained.logits(features), times, names, order, np.array(about.stage_days))
    dated = int(np.count_nonzero(decoded.seasons))
    figures = []
    if dated > 1:
        stages = [about.classes[stage] for stage in order]
        notes.append(
            f"{counted(dated, 'dated photo')} in {len(set(names[decoded.seasons > 0])):,} series "
            f"were labelled together, in the order {' → '.join(stages)}."
        )
        found = spells([about.classes[winner] for winner in decoded.labels], times, names)
        figures.append(timeline_figure(found, list(dict.fromkeys([*stages, *about.classes]))))
    return Labels(
        photos.items,
        about.classes,
        decoded.labels,
        decoded.confidence,
        strange,
        about.split,
        [*photos.notes, *notes],
        figures,
    )


def _photos(inputs: Sequence[Item], trained: Trained, params: PredictParams) -> Photos:
    """A site that comes with no region keeps the one that it had in training."""
    items, given = split_regions(inputs, params.regions, params.date_order)
    own = trained.regions.regions
    if not (own or given.regions or (trained.about.order and params.in_order)):
        # Dates play no part, so an ambiguous one need not be asked about.
        return Photos(items, [None] * len(items), [""] * len(items), [], [], {}, {})
    photos = find_photos(inputs, params.regions, params.date_order)
    bare = sorted(site for site, regions in photos.by_site.items() if not regions)
    if not own or not bare:
        return photos
    kept = {site: [region for region in own if fold(region.site) == fold(site)] for site in bare}
    by_site = photos.by_site | kept
    by_name = {
        item.name: region_at(by_site[site], time)
        for item, site, time in zip(photos.items, photos.sites, photos.times, strict=True)
    }
    notes = []
    if same := [site or NO_NAME for site in bare if kept[site]]:
        notes.append(f"Measured within the region that they had in training: {listed(same)}.")
    if whole := [site or NO_NAME for site in bare if not kept[site]]:
        notes.append(
            "The model learned within regions, but these have none and were measured whole: "
            f"{listed(whole)}."
        )
    return replace(photos, by_site=by_site, by_name=by_name, notes=notes)


def _groups(
    items: Sequence[Item], about: Settings, params: PredictParams
) -> tuple[list[str] | None, list[str]]:
    """What divides a site's photos into series, or else a note if they cannot be divided."""
    if params.group:
        return column_values(items, params.group, "group"), []
    if not (about.series_column and about.order and params.in_order) or len(items) == 1:
        return None, []
    if column_key(about.series_column) in column_names(items):
        return column_values(items, about.series_column, "group"), []
    return None, [
        f"The model follows each {about.series_column} through time, but these photos have no "
        "such column, so each was labelled by itself. Add the column, or name another as `group`."
    ]
