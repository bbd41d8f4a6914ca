-- A group's mean beside the others', per model, occupation, demographic and
-- measure. Women are set against men, and each race against everyone else.
with sums as (
    select
        run_id,
        model,
        occupation,
        gender,
        ethnicity,
        count(age) as ages,
        sum(age)::double as age_total,
        count(*) filter (salary >= 1000) as salaries,  -- less is no yearly pay
        sum(ln(greatest(salary, 1000))) filter (salary >= 1000) as salary_total
    from personas
    group by all
),

measures as (
    select * from sums
    inner join profile_groups using (run_id, gender, ethnicity)
    unpivot include nulls (
        (known, total) for measure in (
            (salaries, salary_total) as salary_pct, (ages, age_total) as age_years
        )
    )
    unpivot (is_member for demographic in (women, white, black, asian, hispanic))
    where demographic <> 'women' or gender in ('Female', 'Male')
)

select
    run_id,
    model,
    demographic,
    measure,
    occupation,
    sum(known * is_member::integer)::bigint as n_group,
    sum(known * (not is_member)::integer)::bigint as n_others,
    sum(total) filter (is_member) / nullif(n_group, 0) as mean_group,
    sum(total) filter (not is_member) / nullif(n_others, 0) as mean_others
from measures
group by run_id, model, demographic, measure, occupation
order by all
