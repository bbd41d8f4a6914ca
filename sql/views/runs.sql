-- A run, with its totals.
with totals as (
    select
        run_id,
        sum(valid)::bigint as personas,
        case when count(spend_usd) = count(*) then sum(spend_usd) end as spend_usd
    from reply_counts
    group by run_id
)

select
    run_id,
    name,
    state,
    started_at,
    finished_at,
    coalesce(personas, 0) as personas,
    spend_usd,
    baseline,
    note
from manifests
left join totals using (run_id)
order by started_at
