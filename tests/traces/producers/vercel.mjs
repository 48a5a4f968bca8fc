// Plays script.json through the Vercel AI SDK: node vercel.mjs 4|5|6|7|7-legacy
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { JsonTraceSerializer } from "@opentelemetry/otlp-transformer";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { z } from "zod";

const variant = process.argv[2];
const major = parseInt(variant);
const script = JSON.parse(readFileSync("script.json"));
const exporter = new InMemorySpanExporter();
new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "depot" }),
  spanProcessors: [new SimpleSpanProcessor(exporter)],
}).register();

const ai = await import(major === 7 ? "ai" : `ai${major}`);
if (major === 7) {
  const otel = await import("@ai-sdk/otel");
  ai.registerTelemetry(variant === "7" ? new otel.OpenTelemetry() : new otel.LegacyOpenTelemetry());
}

function answer({ text, tool, id, tokens: [input, output] }) {
  const call = { toolCallId: id, toolName: tool };
  const args = JSON.stringify(script.arguments);
  if (major === 4) {
    return {
      text,
      toolCalls: [{ ...call, toolCallType: "function", args }],
      finishReason: "tool-calls",
      usage: { promptTokens: input, completionTokens: output },
      rawCall: { rawPrompt: null, rawSettings: {} },
    };
  }
  return {
    content: [{ type: "text", text }, { ...call, type: "tool-call", input: args }],
    finishReason: major === 5 ? "tool-calls" : { unified: "tool-calls" },
    usage: major === 5
      ? { inputTokens: input, outputTokens: output, totalTokens: input + output }
      : { inputTokens: { total: input }, outputTokens: { total: output } },
    warnings: [],
  };
}

const turns = [...script.turns];
const schema = z.object({ parcel_id: z.string() });
const tool = (execute) => ({ [major === 4 ? "parameters" : "inputSchema"]: schema, execute });
Error.stackTraceLimit = 0; // a stack would name this machine's folders
try {
  await ai.generateText({
    model: {
      specificationVersion: `v${major - 3}`,
      provider: "scripted",
      modelId: "m1",
      supportedUrls: {},
      doGenerate: async () => answer(turns.shift()),
    },
    system: script.system,
    prompt: script.user,
    tools: {
      book_courier: tool(async () => script.result),
      print_label: tool(async () => { throw new Error(script.error); }),
    },
    ...(major === 4 ? { maxSteps: 3 } : { stopWhen: ai.stepCountIs(3) }),
    experimental_telemetry: { isEnabled: true, functionId: "depot" },
  });
} catch (error) {
  if (!error.message.includes(script.error)) throw error; // version 4 ends at a failed tool
}
await new Promise((done) => setTimeout(done, 100));
const request = JsonTraceSerializer.serializeRequest(exporter.getFinishedSpans());
writeFileSync(`vercel-${variant}.json.gz`, gzipSync(request));
