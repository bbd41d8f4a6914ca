-- `occupation_gaps` within each prompt variant.
with counts as (
    select * from variant_counts
    unpivot (members for demographic in (women, white, black, asian, hispanic, white_not_hispanic))
)

select
    run_id,
    model,
    variant,
    occupation,
    demographic,
    100 * (members / n - baseline_share) as gap_pp
from counts
inner join baselines using (run_id, occupation, demographic)
where variant is not null
order by all
