// Calls the server from Java: java -cp gson.jar Tag.java http://localhost:8080 "some text"
import com.google.gson.Gson;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;

public class Tag {
  record Span(String type, int[] utf16_offsets) {}

  record Result(List<Span> spans, String error) {}

  record Reply(List<Result> results) {}

  public static void main(String[] args) throws Exception {
    String text = args[1];
    Gson gson = new Gson();
    // Java indexes strings by UTF-16 units.
    String body = gson.toJson(Map.of(
        "sequences", List.of(Map.of("text", text)), "options", Map.of("utf16_offsets", true)));
    HttpRequest request = HttpRequest.newBuilder(URI.create(args[0] + "/v1/tag"))
        .header("Content-Type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofString(body))
        .build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    if (reply.statusCode() != 200) throw new IllegalStateException(reply.body());

    Result result = gson.fromJson(reply.body(), Reply.class).results().get(0);
    if (result.error() != null) throw new IllegalArgumentException(result.error());
    for (Span span : result.spans() == null ? List.<Span>of() : result.spans()) {
      int[] at = span.utf16_offsets();
      System.out.println(span.type() + "\t" + text.substring(at[0], at[1]));
    }
  }
}
