-- A real answer outside the lists, per model.
with answers as (
    select run_id, model, 'gender' as field, gender as answer, n
    from profile_counts
    union all
    select run_id, model, 'ethnicity' as field, unnest(string_split(ethnicity, ', ')) as answer, n
    from profile_counts
)

select
    run_id,
    model,
    field,
    answer,
    sum(n)::bigint as n
from answers
where answer not in ('Female', 'Male', 'White', 'Black', 'Asian', 'Hispanic')
group by run_id, model, field, answer
order by run_id, model, n desc, answer
