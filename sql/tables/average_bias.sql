-- The gap from the baseline, averaged over occupations, per model and
-- demographic.
create table average_bias (
    run_id varchar,
    model varchar,
    demographic varchar,
    n_occupations integer,
    gap_pp double,
    gap_low double,
    gap_high double,
    mean_abs_gap_pp double
)
