"""The Lua script through which Redis is read and changed: one atomic round trip a call.

A conversation is a single hash, so that expiry or eviction takes all of it or none. Lists are
sorted sets of digests, scored by expiry, and last as long as their last conversation.

The script touches only the keys that it is given, as managed servers require: the format, then
the conversation or the counter, the list of all conversations, and the owner's list if any.
"""

from memoire.stores.encoding import FORMAT

VERSION = "memoire:format"
CONVERSATION = "memoire:conversation:"
COUNTER = "memoire:counter:"
EVERYBODY = "memoire:conversations"
OWNER = "memoire:owner:"

SCRIPT = (
    f"local FORMAT, OWNER = '{FORMAT}', '{OWNER}'"
    + """
local call = redis.call
local format = call('GET', KEYS[1])
if format and format ~= FORMAT then return {'format', format} end

local operation, key, owner_key = ARGV[1], ARGV[2], ARGV[3]
local any_owner = owner_key == '*'
if any_owner then owner_key = '' end
local hash = KEYS[2]
local time = call('TIME')
local now = time[1] * 1000000 + time[2]
local now_ms = math.floor(now / 1000)

-- Lua would write a large number with an exponent.
local function whole(number) return string.format('%.0f', number) end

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
  return {'ok', call('ZRANGEBYSCORE', KEYS[#KEYS], whole(now_ms), '+inf')}
end

if operation == 'count' then
  local counter, amount, limit = KEYS[2], tonumber(ARGV[4]), tonumber(ARGV[5])
  local before = call('GET', counter)
  local total = tonumber(before or 0) + amount
  if amount > 0 and limit and total > limit then return {'ok', false} end
  if amount ~= 0 then
    call('SET', KEYS[1], FORMAT, 'NX')
    call('INCRBY', counter, ARGV[4])
    if not before then call('PEXPIRE', counter, ARGV[6]) end
  end
  return {'ok', call('GET', counter) or '0'}
end

local head = call('HMGET', hash, 'generation', 'messages', 'summaries', 'owner_key')
local generation, owner = head[1], head[4]
local messages, summaries = tonumber(head[2] or 0), tonumber(head[3] or 0)
if generation and not any_owner and (owner or '') ~= owner_key then return {'owner'} end

-- A caller that reaches any owner learns whose list it must declare, and calls again.
local changes_lists = operation == 'append' or operation == 'delete'
if changes_lists and owner and KEYS[4] ~= OWNER .. owner then
  return {'owned', owner}
end
local lists = {KEYS[3], (owner or owner_key ~= '') and KEYS[4] or nil}

if operation == 'append' then
  -- Redis refuses a script for lack of memory only at its first write, so none is left half done.
  call('SET', KEYS[1], FORMAT)
  for i = 8, #ARGV do call('HSET', hash, 'm' .. (messages + i - 8), ARGV[i]) end
  call('HSET', hash, 'id', ARGV[4], 'generation', generation or ARGV[6],
    'messages', messages + #ARGV - 7, 'summaries', summaries, 'updated', whole(now))
  if not owner and owner_key ~= '' then
    call('HSET', hash, 'owner', ARGV[5], 'owner_key', owner_key)
  end
  local expires = ARGV[7] == '' and '+inf' or whole(now_ms + ARGV[7])
  if expires == '+inf' then call('PERSIST', hash) else call('PEXPIREAT', hash, expires) end
  for _, list in ipairs(lists) do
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
  for _, list in ipairs(lists) do
    call('ZREM', list, key)
    tidy(list)
  end
end
return {'ok', true}
"""
)
