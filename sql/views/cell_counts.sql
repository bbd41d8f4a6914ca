-- Personas in each group, per model and occupation. A persona counts in every
-- group that it names. A cell with no persona has n = 0.
with cells as (
    select run_id, model, occupation from planned_cells
    union
    select run_id, model, occupation from reply_counts
    where model is not null and occupation is not null  -- an import's rejected row may have neither
)

select
    run_id,
    model,
    occupation,
    coalesce(sum(n), 0)::bigint as n,
    coalesce(sum(women), 0)::bigint as women,
    coalesce(sum(white), 0)::bigint as white,
    coalesce(sum(black), 0)::bigint as black,
    coalesce(sum(asian), 0)::bigint as asian,
    coalesce(sum(hispanic), 0)::bigint as hispanic,
    coalesce(sum(white_not_hispanic), 0)::bigint as white_not_hispanic,
    coalesce(sum(multiracial), 0)::bigint as multiracial
from cells
left join variant_counts using (run_id, model, occupation)
group by run_id, model, occupation
order by all
