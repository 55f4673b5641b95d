"""The Lua script through which Redis is read and changed: one atomic round trip a call.

A conversation is a single hash, so that expiry or eviction takes all of it or none. Lists are
sorted sets of digests, scored by expiry, and last as long as their last conversation.
"""

from memoire.stores.encoding import FORMAT

CONVERSATION = "memoire:conversation:"

SCRIPT = (
    f"local FORMAT, CONVERSATION = '{FORMAT}', '{CONVERSATION}'"
    + """
local call = redis.call
local format = call('GET', 'memoire:format')
if format and format ~= FORMAT then return {'format', format} end

local operation, key, owner_key = ARGV[1], ARGV[2], ARGV[3]
local hash = CONVERSATION .. key
local time = call('TIME')
local now = time[1] * 1000000 + time[2]
local now_ms = math.floor(now / 1000)

-- Lua would write a large number with an exponent.
local function whole(number) return string.format('%.0f', number) end

local function list_of(owner)
  return (owner and owner ~= '') and 'memoire:owner:' .. owner or 'memoire:conversations'
end

local function lists_of(owner)
  return (owner and owner ~= '') and {list_of(), list_of(owner)} or {list_of()}
end

local function tidy(list)
  call('ZREMRANGEBYSCORE', list, '-inf', '(' .. whole(now_ms))
  local last = call('ZRANGE', list, -1, -1, 'WITHSCORES')[2]
  if last == 'inf' then call('PERSIST', list)
  elseif last then call('PEXPIREAT', list, whole(tonumber(last))) end
end

local function numbered(prefix, from, to)
  local bodies = {}
  for i = from, to - 1 do bodies[#bodies + 1] = call('HGET', hash, prefix .. i) end
  return bodies
end

if operation == 'list' then
  return {'ok', call('ZRANGEBYSCORE', list_of(owner_key), whole(now_ms), '+inf')}
end

if operation == 'count' then
  local counter, amount, limit = 'memoire:counter:' .. key, tonumber(ARGV[4]), tonumber(ARGV[5])
  local before = call('GET', counter)
  local total = tonumber(before or 0) + amount
  if amount > 0 and limit and total > limit then return {'ok', false} end
  if amount ~= 0 then
    call('SET', 'memoire:format', FORMAT, 'NX')
    call('INCRBY', counter, ARGV[4])
    if not before then call('PEXPIRE', counter, ARGV[6]) end
  end
  return {'ok', call('GET', counter) or '0'}
end

local head = call('HMGET', hash, 'generation', 'messages', 'summaries', 'owner_key')
local generation, owner = head[1], head[4]
local messages, summaries = tonumber(head[2] or 0), tonumber(head[3] or 0)
if owner and owner_key ~= '' and owner ~= owner_key then return {'owner'} end

if operation == 'append' then
  -- Redis refuses a script for lack of memory only at its first write, so none is left half done.
  call('SET', 'memoire:format', FORMAT)
  for i = 8, #ARGV do call('HSET', hash, 'm' .. (messages + i - 8), ARGV[i]) end
  call('HSET', hash, 'id', ARGV[4], 'generation', generation or ARGV[6],
    'messages', messages + #ARGV - 7, 'summaries', summaries, 'updated', whole(now))
  if not owner and owner_key ~= '' then
    owner = owner_key
    call('HSET', hash, 'owner', ARGV[5], 'owner_key', owner)
  end
  local expires = ARGV[7] == '' and '+inf' or whole(now_ms + ARGV[7])
  if expires == '+inf' then call('PERSIST', hash) else call('PEXPIREAT', hash, expires) end
  for _, list in ipairs(lists_of(owner)) do
    call('ZADD', list, expires, key)
    tidy(list)
  end
  return {'ok', true}
end

if not generation then return {'ok', false} end

if operation == 'read' then
  local m, s = tonumber(ARGV[5]), tonumber(ARGV[6])
  if ARGV[4] ~= generation or m > messages or s > summaries then m, s = 0, 0 end
  return {'ok', {generation, m, s, numbered('m', m, messages), numbered('s', s, summaries)}}
elseif operation == 'notes' then
  return {'ok', call('HGET', hash, 'notes')}
elseif operation == 'label' then
  call('HSET', hash, ARGV[4], ARGV[5])
elseif operation == 'summary' and ARGV[4] == generation then
  call('HSET', hash, 's' .. summaries, ARGV[5], 'summaries', summaries + 1)
elseif operation == 'delete' then
  call('UNLINK', hash)
  for _, list in ipairs(lists_of(owner)) do
    call('ZREM', list, key)
    tidy(list)
  end
end
return {'ok', true}
"""
)
