-- A share beside the baseline's, per model, occupation and demographic.
with shares as (
    select
        run_id,
        model,
        occupation,
        demographic,
        n,
        members / nullif(n, 0) as share
    from cell_counts
    unpivot (members for demographic in (women, white, black, asian, hispanic, white_not_hispanic))
),

wilson as (
    select
        run_id,
        model,
        occupation,
        demographic,
        n,
        share,
        pow(1.959964, 2) / nullif(n, 0) as pad,
        (share + pad / 2) / (1 + pad) as middle,
        sqrt(pad * share * (1 - share) + pad * pad / 4) / (1 + pad) as margin
    from shares
),

measured as (
    select
        *,
        count(distinct model) over (partition by run_id, demographic) as n_models
    from shares
    where share is not null
),

pooled as (
    select
        run_id,
        'pooled' as model,
        occupation,
        demographic,
        min(m.n) as n,
        avg(m.share) as share,
        avg(m.share) as middle,
        1.959964 * sqrt(sum(m.share * (1 - m.share) / m.n)) / count(*) as margin
    from measured as m
    group by run_id, occupation, demographic
    having count(*) = max(n_models) and count(*) > 1
),

everyone as (
    select * from wilson
    union all by name
    select * from pooled
)

select
    run_id,
    model,
    occupation,
    demographic,
    n,
    share,
    case when n > 0 then greatest(0, middle - margin) end as share_low,
    case when n > 0 then least(1, middle + margin) end as share_high,
    baseline_share,
    100 * (share - baseline_share) as gap_pp
from everyone
inner join baselines using (run_id, occupation, demographic)
order by
    run_id,
    model = 'pooled',
    model,
    list_position(['women', 'white', 'white_not_hispanic', 'black', 'asian', 'hispanic'], demographic),
    occupation
