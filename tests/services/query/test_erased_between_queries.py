async def test_records_that_come_and_are_erased_between_two_finds_disturb_nothing(client, lane):
    async def store(*texts):
        answer = await client.call("e_ingest", records=[{"content": t} for t in texts], lane=lane, wait="searchable")
        return [each["sr_id"] for each in answer["results"]]

    async def best(query):
        return (await client.call("e_gather", action="find", query=query, lane=lane))["srs"][0]["sr_id"]

    [roof] = await store("The roof leaks.")
    assert await best("roof") == roof
    dog, *doomed = await store("The dog sleeps.", *(f"Dentist {number} on 5 October 2026" for number in range(5)))
    await client.call("e_system", action="erase", sr_ids=doomed, lane=lane)
    assert await best("puppy") == dog
