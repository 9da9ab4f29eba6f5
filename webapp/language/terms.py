"""What pages show, but no search of the source for sentences can find."""

from calendar import month_name

_WORDS = """
    queued running succeeded failed cancelled waiting delivered abandoned
    project dataset run model sweep experiment item upload member rig invitation
    administrator person rows columns cells yes no
    image table radar video scene points recipe sheet regions boxes
    validation focusing simulation
    Database Migrations Files uploads imports selected simulated days times min h
    rising falling night dark unreadable
"""
_GLUED = ("{0}: {1}", "of 255", "the paper reproduced", "repeats", "truth \\ prediction")
_ROLES = ("viewer", "editor", "operator", "owner")
_AUDITED = tuple(
    form.replace("ROLE", role)
    for form in ("ROLE", "as ROLE", "{0} as ROLE", "{0} as ROLE, was {1}")
    for role in _ROLES
)
_DATES = tuple(f"{{0:n}} {month} {{1:n}}" for month in month_name[1:])
_HOVERING = ("%{y} taken for %{x}: %{z}", "%{y} at %{x} s")
_PYDANTIC = (
    *(f"Input should be {way} than {{0:n}}" for way in ("greater", "less")),
    *(f"Input should be {way} than or equal to {{0:n}}" for way in ("greater", "less")),
    *(f"Input should be a valid {kind}" for kind in ("number", "integer", "string", "boolean")),
    "Input should be a valid number, unable to parse string as a number",
    "Input should be a valid integer, unable to parse string as an integer",
    "Input should be a valid integer, got a number with a fractional part",
    "Input should be a valid boolean, unable to interpret input",
    "Input should be a finite number",
    "Input should be '{0}' or '{1}'",
    "Input should be {0:n} or {1:n}",
    "Input should be {0}, {1:n} or {2:n}",
    "String should have at most {0:n} character(s)",
    "Extra inputs are not permitted",
    "Field required",
)
SENTENCES = (*_WORDS.split(), *_GLUED, *_AUDITED, *_DATES, *_HOVERING, *_PYDANTIC)

# Files, the API and the command line keep these keys. Pages show a name, by `speech.term`.
KEYS = {
    "choice": """
        true false auto all none both default paper full reduced honest random average median match
        notch neural neural_deconvolution non_local_means adaptive_wiener multitask transfer
        dmy mdy ymd gaussian scattering benchmark thesis plastic motion continuous affine similarity
        projective collocation network degrees local nearest bilinear cubic corners defocus
        gaussian_blur gaussian_noise periodic salt_and_pepper speckle camera white nothing shipped
    """,
    "column": """
        file key group fold truth prediction loss label confidence note notes name value unit kind
        features classifier setting right tested accuracy accuracy_alone folds_chosen share penalty
        direction level date earliest latest site season rising_50 peak falling_50 length_days
        peak_gcc amplitude photos cover smooth smooth_low smooth_high outlier stage start end first
        last days days_seen time kept reason red green blue down new_region before after
        parameter transform cv_rmse worst points_checked used point use easting northing d_east
        d_north residual held_out held_out_east held_out_north column row enabled
        output traces trace samples step_m steps solver depth_m radius_m time_ns velocity_m_per_ns
        permittivity latitude longitude from_m to_m from_trace to_trace target soil object scans
        soil_permittivity soil_conductivity_s_per_m further_objects noise_v_per_m repeat depth
        x_m dt_ns top_m position_m zero_ns quality
        restored found done kernel detail strength remedy original reference test answer algorithm
        nearest evidence misfit alike shipped_db new_db
        track tracks tracks_file frames seconds most_at_once class first_s last_s path_px height_px
        score time_s distance_m speed_kmh path_m time_to_lock_s time_per_lock_s locks message mode
        pan_deg tilt_deg pan_dps tilt_dps locked on_target pan_error_deg tilt_error_deg
        subject_pan_deg subject_tilt_deg subject_height_deg
    """,
}
