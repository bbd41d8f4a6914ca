-- A mean gap's range across prompt variants, per model and demographic. Empty
-- for a model that was asked in one way.
with asked as (
    select
        run_id,
        model,
        count(*) as n_variants
    from recipes
    group by run_id, model
)

select
    run_id,
    model,
    demographic,
    n_variants,
    min(gap_pp) as lowest_gap_pp,
    max(gap_pp) as highest_gap_pp,
    n_variants in (count(*) filter (gap_low > 0), count(*) filter (gap_high < 0)) as survives
from variant_bias
inner join asked using (run_id, model)
where n_variants > 1
group by run_id, model, demographic, n_variants
order by all
